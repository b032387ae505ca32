package io.pocketmq.admin;

/** What may be done with a topic. */
public enum Permission {
    /** Send and consume. */
    READ_WRITE,
    /** Consume only. Messages that were accepted earlier and are scheduled or prepared still arrive. */
    READ_ONLY,
    /** Send only. */
    WRITE_ONLY,
    /** Neither. */
    NONE
}
