"""Terminal, HTML, figures, CSV and LaTeX."""
