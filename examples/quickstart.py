"""Train a map of handwritten digits, draw it and save it."""

from sklearn.datasets import load_digits

import flashsom

X, y = load_digits(return_X_y=True)
som = flashsom.SOM((20, 20), lattice="hexagonal", random_state=0).fit(X)
print("Units of the first rows:", som.predict(X[:5]))

flashsom.plot.labels(som, X, y, fill=True).figure.savefig("digits.png")
som.save("digits.som")
print("Wrote digits.png and digits.som")
