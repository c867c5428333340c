"""Theme files, and the plotnine themes made from them."""
