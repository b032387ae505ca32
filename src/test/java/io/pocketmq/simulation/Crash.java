package io.pocketmq.simulation;

import java.io.Serial;

/** Unwinds the stack of a simulated process that has died. Its disk does nothing more, whatever catches this. */
final class Crash extends Error {
    @Serial
    private static final long serialVersionUID = 1;

    Crash(String where) {
        super("The simulated process died " + where, null, false, false);
    }
}
