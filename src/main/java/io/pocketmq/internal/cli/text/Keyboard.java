package io.pocketmq.internal.cli.text;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;

/** Hears the q key while a view refreshes. */
public final class Keyboard implements AutoCloseable {
    private static final Duration STEP = Duration.ofMillis(100);

    private final Terminal terminal;
    private final Runnable restore;

    public Keyboard(Terminal terminal) {
        this.terminal = terminal;
        this.restore = terminal.singleKeys().get();
    }

    /** Waits for a time, and returns true as soon as q is pressed. */
    public boolean quitsWithin(Duration time) {
        for (Duration left = time; !pressedQ(); left = left.minus(STEP)) {
            if (left.isZero() || left.isNegative()) {
                return false;
            }
            terminal.pause().accept(left.compareTo(STEP) < 0 ? left : STEP);
        }
        return true;
    }

    private boolean pressedQ() {
        try {
            for (int key : terminal.in().readNBytes(Math.min(terminal.in().available(), 1024))) {
                if (key == 'q' || key == 'Q') {
                    return true;
                }
            }
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        restore.run();
    }
}
