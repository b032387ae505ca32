package io.pocketmq.store;

/** What has happened to a message when its send returns. Neither mode loses anything when the process is killed. */
public enum Durability {
    /** It is in the page cache, and is forced to the disk within 500 ms. A power cut can lose what is not yet forced. */
    ASYNC,
    /** It is forced to the disk, in one write with other senders' messages. Only then can consumers see it. */
    SYNC
}
