"""What is measured on reconstructions: scores, evaluation, flux power, the distribution of τ."""
