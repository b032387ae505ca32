package io.pocketmq.consumer;

/** Which messages a group keeps in order, and so what can run in parallel. */
public enum Ordering {
    /** One message at a time from each queue. A failing message holds up its queue, by default retried every second. */
    QUEUE,
    /**
     * One message at a time for each key, however few the queues. A failing message holds up only its key, by default on
     * the retry ladder. Messages without a key are unordered.
     */
    KEY,
    /** Everything in parallel. A failing message holds up nothing, and by default waits on the retry ladder. */
    NONE
}
