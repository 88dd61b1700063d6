"""One search, many searches, and experiments that compare them."""
