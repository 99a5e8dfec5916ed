"""The papers' experiments and baselines. Nothing else in the library depends on them."""
