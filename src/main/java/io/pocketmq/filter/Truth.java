package io.pocketmq.filter;

/** SQL's three truth values. */
enum Truth {
    TRUE,
    FALSE,
    UNKNOWN;

    static Truth of(boolean value) {
        return value ? TRUE : FALSE;
    }

    Truth not() {
        return this == UNKNOWN ? UNKNOWN : of(this == FALSE);
    }

    Truth notIf(boolean negated) {
        return negated ? not() : this;
    }

    Truth and(Truth other) {
        return this == TRUE || other == FALSE ? other : this;
    }
}
