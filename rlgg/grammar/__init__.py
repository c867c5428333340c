"""plotnine layers, scales, themes and compositions for training runs."""
