package io.pocketmq.admin;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A group's subscription and live members. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface GroupInfo {
    /** Returns the name. */
    String name();

    /** Returns the filter of each subscribed topic; none for a group that has only had offsets committed. */
    Map<String, MessageFilter> subscription();

    /** Returns what the group keeps in order. */
    Ordering ordering();

    /** Returns whether failures are retried. */
    boolean retriesEnabled();

    /** Returns the live members, sorted by id. */
    List<MemberInfo> members();

    /** Returns why the group takes no new messages although it has members, if that is so. */
    Optional<String> pausedBecause();

    /** Returns how many offsets the group has passed since the store was opened: handled, filtered out or set aside. */
    long consumed();
}
