"""Conna: Wei et al., Towards Personalized Bundle Creative Generation…, SIGIR 2022."""
