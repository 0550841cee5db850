"""Hypothesis strategies for text."""

from hypothesis import strategies as st

INVISIBLE = "\u00ad\u200b\u200d\u200e\u2060\ufeff"


PIECES = st.sampled_from(
    [
        *("Ada", "a", "B", "Dr", "p.m", "Ltd", "12", "500", "http://", ". ", " ", " ", "\r\n"),
        *".\n-,:/@$€+#%\"'\u2019()?!\u0301ßİﬁ公アสเ。👩",
    ]
)


ANY_TEXTS = st.lists(PIECES | st.sampled_from(INVISIBLE) | st.text(max_size=2), max_size=40).map(
    "".join
)
