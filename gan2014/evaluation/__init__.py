"""Drawing samples and scoring them."""
