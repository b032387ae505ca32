package io.pocketmq.internal.group;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.spec.MemberSpec;

/**
 * What lanes are allocated to in a group. A push or pull member has a seat of its own, and a group's receivers share
 * one. {@link LiveGroup} tracks each seat's members and lanes. Immutable, and equal only to itself.
 */
public final class Seat {
    /** How a seat's members take messages. */
    public enum Kind {
        /** By leases, from its lanes in turn. */
        LEASES,
        /** By leases, from all of its lanes in the order of sending. */
        LEASES_IN_SEND_ORDER,
        /** By polling and committing. */
        POLLS
    }

    private final Kind kind;
    private final MemberSpec spec;
    private final Runnable wake;

    /** Makes a seat for members with a subscription. Waking it must take no lock: a sender may be the one that does. */
    public Seat(Kind kind, MemberSpec spec, Runnable wake) {
        this.kind = kind;
        this.spec = spec;
        this.wake = wake;
    }

    public Kind kind() {
        return kind;
    }

    /** Returns the settings of the member that took the seat. */
    public MemberSpec spec() {
        return spec;
    }

    public Ordering ordering() {
        return spec.ordering();
    }

    public MessageFilter filter(String topic) {
        return spec.topics().getOrDefault(topic, TagFilter.all());
    }

    /** Makes sure that a member looks for work. */
    public void wake() {
        wake.run();
    }
}
