package io.pocketmq.admin;

/** What has become of a message in one group. Later versions may add states. */
public enum MessageState {
    /** The group has acknowledged it, or has started or committed beyond it. */
    CONSUMED,
    /** The group's filter does not pass it. */
    FILTERED,
    /** The group has not finished it yet. */
    WAITING,
    /** It failed, and will be tried again, in place or outside its queue. */
    RETRYING,
    /** It waits behind an earlier message with its key. */
    PARKED,
    /** It is a dead letter. */
    DEAD,
    /** Its time to live ran out before the group had finished it. */
    EXPIRED,
    /**
     * The group did not handle it: an operator moved the group past it, or discarded it as a dead letter. After very many
     * separate skips in one queue, an old message that was handled between them may have this state too.
     */
    SKIPPED
}
