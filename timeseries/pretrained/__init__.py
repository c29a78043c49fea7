"""The bundled forecasters, and the recipes that rebuild them."""
