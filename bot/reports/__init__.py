"""The figures and the words of cards and reports, whatever displays them."""
