"""Questions put to finished results."""
