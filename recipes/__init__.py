"""The scripts that train the bundled model and fit astvec's parameters.

Run each as a module from the root of the checkout: `python -m recipes.NAME --help`.
"""
