package io.pocketmq.admin;

/** Whether a store takes writes, and can deliver what it has. Later versions may add states. */
public enum Health {
    /** It does both. */
    HEALTHY,
    /** It refuses sends for lack of space, or new held messages or de-duplication ids at their caps. It recovers by itself as that eases. */
    FULL,
    /** An operator has switched sends off. */
    READ_ONLY,
    /** It takes writes, but has met a damaged record since it was opened. What comes after that record waits for it. */
    DAMAGED,
    /** The disk failed to confirm a write, or the directory was lost. The store refuses writes until it is opened again. */
    FAILED
}
