"""Whether what the new release refuses will really make a line fail, and whether the bump is to blame."""
