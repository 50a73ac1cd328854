"""MiniSom's usual recipe in flashsom, beside flashsom's own defaults."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import flashsom
from flashsom.schedules import InverseTime


def main() -> None:
    X = scale(load_wine().data)

    # som = MiniSom(8, 8, 13, sigma=1.5, learning_rate=0.5, random_seed=0)
    # som.random_weights_init(X)
    # som.train_random(X, 5000)
    translated = flashsom.SOM(
        (8, 8),
        init="samples",
        algorithm="online",
        epochs=5000 / len(X),
        sigma=InverseTime(1.5, 1.5 / 3),
        learning_rate=InverseTime(0.5, 0.5 / 3),
        random_state=0,
    ).fit(X)
    defaults = flashsom.SOM((8, 8), random_state=0).fit(X)

    for name, som in (("MiniSom's recipe", translated), ("The defaults", defaults)):
        print(
            f"{name}: quantization error {som.quantization_error(X):.2f}, "
            f"topographic error {som.topographic_error(X):.2f}"
        )

    # som.winner(X[0])
    row, col = divmod(translated.predict(X[:1])[0], 8)
    print(f"The first wine is at row {row}, column {col}.")


if __name__ == "__main__":
    main()
