package io.pocketmq.internal.group;

/**
 * Lets a worker that spins watch the ends of its queues itself, with their doorbells muted. A wake-up by a sender would have to
 * pass several more cache lines from one core to the other, one after another. One thread at a time uses it.
 */
public final class Lookout {
    /** With more lanes than this, a look at each takes longer than the doorbell. */
    static final int MOST_LANES = 8;

    private final Lane[] muted = new Lane[MOST_LANES];
    private int count;

    /** Starts to watch those of some lanes that wait for a send on behalf of a seat. {@link #end()} must follow. */
    void begin(Lane[] lanes, Seat seat) {
        for (Lane lane : lanes) {
            if (lane.target() == seat && lane.mute()) {
                muted[count++] = lane;
            }
        }
    }

    public boolean seesMessage() {
        for (int i = 0; i < count; i++) {
            if (muted[i].hasGrown()) {
                return true;
            }
        }
        return false;
    }

    /** Stops watching, and wakes the seats of the lanes that have grown. */
    public void end() {
        while (count > 0) {
            muted[--count].unmute();
        }
    }
}
