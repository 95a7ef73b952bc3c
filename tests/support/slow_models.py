"""Models that run until something stops them."""

from support.oracle import with_header

# It takes n steps, each a few hundred nanoseconds, and counts them.
COUNTER = with_header("""counter (int64 n) => (float y) {
    zero = Constant<value_float = 0.0>()
    y = Loop<body = step (int64 i, bool go, float before) => (bool more, float after) {
        one = Constant<value_float = 1.0>()
        more = Identity(go)
        after = Add(before, one)
    }>(n, , zero)
}""")
FOR_EVER = {"n": 2**62}

# A classifier that is quick for rows of zeros, and endless for ones.
SLOW_CLASSIFIER = with_header("""classifier (float[N, 2] x) => (float[N, 2] y) {
    most = ReduceMax<keepdims = 0>(x)
    many = Constant<value_float = 1e18>()
    steps = Mul(most, many)
    n = Cast<to = 7>(steps)
    y = Loop<body = step (int64 i, bool go, float[N, 2] before) => (bool more, float[N, 2] after) {
        more = Identity(go)
        after = Neg(before)
    }>(n, , x)
}""")

# Its result takes 4 n bytes.
FILLER = with_header("filler (int64[1] n) => (float[M] y) { y = ConstantOfShape(n) }")
