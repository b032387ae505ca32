package io.pocketmq.internal.group;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * The handshake between senders and a lane that has nothing left to read. The reader calls {@link #arm()} and then
 * looks at the queue again. A sender publishes its message, passes a full fence, and then calls {@link #ring()}. So
 * either the reader sees the message, or exactly one sender is told to wake it. Thread-safe, with one reader at a time.
 */
final class Doorbell {
    private static final int AWAKE = 0;
    private static final int ARMED = 1;
    private static final int RUNG = 2;
    private static final int MUTED = 3;

    private final AtomicInteger state = new AtomicInteger(AWAKE);

    /** Asks to be woken. A bell that has been rung stays so: its wake-up is already on the way. */
    void arm() {
        if (state.get() == AWAKE) {
            state.set(ARMED);
        }
    }

    /** Returns whether the caller must wake the reader. */
    boolean ring() {
        return state.get() == ARMED && state.compareAndSet(ARMED, RUNG);
    }

    /** Keeps senders from ringing an armed bell, and returns whether it was armed. The caller must {@link #unmute()} it. */
    boolean mute() {
        return state.get() == ARMED && state.compareAndSet(ARMED, MUTED);
    }

    /** Arms the bell again. The caller then looks at the queue, as after {@link #arm()}. */
    void unmute() {
        state.set(ARMED);
    }

    /** Notes that the wake-up has reached the reader, which looks at the queue next. */
    void answer() {
        state.set(AWAKE);
    }
}
