package io.pocketmq.internal.consume;

/** Takes a member's messages to its handler, in the way that its ordering allows. */
interface Dispatcher {
    /** Takes one turn on a worker's thread, and returns false if there was nothing to do. */
    boolean runNext(Call call);

    /** Forgets what was read from a lane and not started. The caller holds the group's lock. */
    void dropUnstarted(Lane lane);
}
