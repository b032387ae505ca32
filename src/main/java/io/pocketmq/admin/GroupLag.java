package io.pocketmq.admin;

import java.util.List;

/** How far a group is behind. */
public interface GroupLag {
    /** Returns the group's name. */
    String group();

    /** Returns the figures of each queue, sorted. */
    List<QueueLag> queues();

    /** Returns the offsets not yet committed, before filtering. */
    default long total() {
        return queues().stream().mapToLong(QueueLag::total).sum();
    }

    /** Returns the unfinished messages in the queues that pass the group's filters. */
    default long backlog() {
        return queues().stream().mapToLong(QueueLag::backlog).sum();
    }

    /** Returns the messages that wait for a retry outside the queues. */
    default long retrying() {
        return queues().stream().mapToLong(QueueLag::retrying).sum();
    }

    /** Returns the messages that wait behind an earlier one with their key. */
    default long parked() {
        return queues().stream().mapToLong(QueueLag::parked).sum();
    }

    /** Returns the dead letters. */
    default long dead() {
        return queues().stream().mapToLong(QueueLag::dead).sum();
    }

    /** Returns the offsets that retention deleted before the group reached them. */
    default long lost() {
        return queues().stream().mapToLong(QueueLag::lost).sum();
    }
}
