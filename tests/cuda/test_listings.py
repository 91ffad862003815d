from tests.cuda.listings import PAGE, renewed


def test_the_listings_are_what_the_back_ends_print():
    page = PAGE.read_text(encoding="utf-8")
    assert renewed(page) == page, "run python -m tests.cuda.listings, and reread the page"
    assert page.count("__global__") == page.count("@kernel") == 1, "the text speaks of one loop"


def test_a_stale_listing_would_be_noticed():
    page = PAGE.read_text(encoding="utf-8")
    stale = page.replace("   def run(", "   def walk(").replace("team.combine(", "team.merge(")
    assert renewed(stale) == renewed(page) != stale
