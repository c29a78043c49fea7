"""From a table as people save it to checked series on a regular grid."""
