"""VAM, the visual-aware ranking model (Wang et al., WWW 2021)."""
