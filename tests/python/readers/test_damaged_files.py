"""Damaged text files give data or a clear refusal. FLASHSOM_FUZZ_CASES makes the run longer."""

import os
import random

import pytest

from flashsom import read
from flashsom.storage.mapfiles.esom import read_wts
from flashsom.storage.mapfiles.sompak import read_cod

SEEDS = {
    "a.csv": b'Title\n\nid,k,x,y\n1,"a, b",1.5,20\n2,b,NA,35\n3,c,0.5,17\n4,d,2,1\n',
    "b.csv": b"x;y;;\r\n1,5;1.200,5;;\r\n2,5;?;;\r\n;;;\r\n",
    "c.txt": b"# x y z\n1 2 3e2\n4 5 6\n7 8 9\n",
    "d.dat": b"2\n#n a b\n1 x cat\n3 4\n\x1a",
    "e.lrn": b"# c\n%2\n%3\n%9\t1\t3\n%Key\ta\tb\n1\t0.5\t2\n2\tNaN\t1\n",
    "f.cls": b"%2\n1\t1\n2\t3\n",
    "g.bm": b"%2 2\n%1\n1 0 1\n",
    "h.umx": b"%2 2\n1 2\n3 4\n",
    "i.svm": b"1 1:0.5 3:2\n-1 qid:1 2:1 # c\n0:1\n",
    "j.cod": b"2 hexa 2 1 bubble\n#n a b\n1 2 cat\n3 4\n",
    "k.wts": b"# g = Toroid\n%1 2\n%2\n%1 1\n%a b\n1 2\n3 4\n",
}
SCRAPS = [
    *(bytes([byte]) for byte in b",;\t \n\r\"'%#:.-e019x|\x00\xff\x1a\x1f\x0c"),
    *(
        word.encode()
        for word in [
            "NA",
            "inf",
            "1e999",
            "9" * 30,
            "é",
            "²",
            "٣",
            "\ufeff",
            "\u2028",
            "True",
            "\n\n",
        ]
    ),
]
CASES = int(os.environ.get("FLASHSOM_FUZZ_CASES", "80"))


def damaged(data, rng):
    for _ in range(rng.randint(1, 5)):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 0, 1, 1, 3, 10, 100])
        data = (
            data[:start]
            + rng.choice([b"", data[start:stop] * 2, *rng.choices(SCRAPS, k=4)])
            + data[stop:]
        )
    return data


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_damage_gives_data_or_one_of_our_own_messages(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name)
    loader = {".cod": read_cod, ".wts": read_wts}.get(path.suffix)
    for _ in range(CASES):
        path.write_bytes(data := damaged(SEEDS[name], rng))
        refusal = None
        try:
            result = (loader or read)(path)
        except ValueError as error:
            refusal = error
        if refusal:
            # Anything but a ValueError that we raise ourselves is a slip in a parser.
            cause = refusal.__context__ or refusal
            place = cause.__traceback__
            while place.tb_next:
                place = place.tb_next
            assert isinstance(cause, ValueError), (data, refusal)
            assert place.tb_frame.f_globals["__name__"].startswith("flashsom."), (data, refusal)
            assert str(refusal).startswith(str(path)), (data, refusal)
        elif not loader:
            assert result.X.shape[0] == len(result.annotations) > 0, data
