package io.pocketmq.admin;

/** Whether a store takes writes. */
public enum Health {
    /** It does. */
    HEALTHY,
    /** It refuses sends for lack of space, or new held messages at their cap. It recovers by itself as that eases. */
    FULL,
    /** An operator has switched sends off. */
    READ_ONLY,
    /** The disk failed to confirm a write. The store refuses writes until it is opened again. */
    FAILED
}
