package io.pocketmq.internal.acl;

import java.util.Locale;

/** What an account may do with a topic or a group. For a group, only {@code SUB} has a meaning. */
public enum Right {
    DENY,
    PUB,
    SUB,
    PUB_SUB;

    /** Reads RocketMQ's spelling, in either letter case. */
    public static Right parse(String text) {
        return switch (text.replaceAll("\\s", "").toUpperCase(Locale.ROOT)) {
            case "DENY" -> DENY;
            case "PUB" -> PUB;
            case "SUB" -> SUB;
            case "PUB|SUB", "SUB|PUB" -> PUB_SUB;
            default -> throw new IllegalArgumentException("A permission is DENY, PUB, SUB or PUB|SUB");
        };
    }

    /** Returns whether this includes a right; for {@code PUB_SUB}, whether it includes either. */
    public boolean allows(Right needed) {
        return this != DENY && (this == needed || this == PUB_SUB || needed == PUB_SUB);
    }

    /** Returns RocketMQ's spelling, which is also the stored one. */
    public String text() {
        return name().replace('_', '|');
    }
}
