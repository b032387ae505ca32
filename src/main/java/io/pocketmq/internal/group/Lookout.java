package io.pocketmq.internal.group;

/**
 * Lets a spinning worker poll the ends of its queues directly, with their doorbells muted. That is quicker than being
 * woken by a sender, which moves several more cache lines between the two cores. One thread at a time uses it.
 */
public final class Lookout {
    /** With more lanes than this, polling them all is slower than waiting for a doorbell. */
    static final int MOST_LANES = 8;

    private final Lane[] muted = new Lane[MOST_LANES];
    private int count;

    /**
     * Mutes and starts to watch each of the lanes that has this seat as its target and is waiting for a send.
     * {@link #end()} must follow.
     */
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
