"""How closely each metric follows listeners."""
