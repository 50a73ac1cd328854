"""Draw the README's picture into the current folder, which is docs/images to renew it."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

import flashsom


def main() -> None:
    digits = load_digits()
    som = flashsom.SOM((14, 14), lattice="hexagonal", random_state=0).fit(digits.images)
    figure, (ridges, classes, weights) = plt.subplots(
        1, 3, figsize=(11.5, 3.2), layout="compressed"
    )
    flashsom.plot.umatrix(som, ax=ridges).set_title("U-matrix")
    flashsom.plot.labels(som, digits.images, digits.target, fill=True, text=False, ax=classes)
    classes.set_title("Commonest digit")
    flashsom.plot.images(som, cmap="gray_r", ax=weights).set_title("Weights")
    figure.get_layout_engine().set(w_pad=0.12)
    figure.savefig("digits.png", dpi=120)


if __name__ == "__main__":
    main()
