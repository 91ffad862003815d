"""Import paths that Theano scripts use."""
