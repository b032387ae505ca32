package io.pocketmq.internal.space;

/** How deep into the reserve a write may go. Each tier leaves room for those after it, so that a full store can drain. */
public enum Tier {
    /** New messages from producers. */
    SEND,
    /** What consumers and timers write about messages that were already accepted. */
    DRAIN,
    /** Acknowledgements and other small records that let segments go. */
    ACK,
    /** Retention, checkpoints, recovery and the operator's ways out. */
    SYSTEM
}
