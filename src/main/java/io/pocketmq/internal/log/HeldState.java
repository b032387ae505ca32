package io.pocketmq.internal.log;

import java.util.List;

/** What a held message waits for. */
public enum HeldState {
    SCHEDULED(0),
    PREPARED(1),
    RETRYING(2),
    PARKED(3),
    DEAD(4);

    /** The states, each at the index of its code. */
    public static final List<HeldState> BY_CODE = List.of(values());

    public final int code;

    HeldState(int code) {
        this.code = code;
    }

    /** Returns whether a message in this state has entered a queue, and is held for one group. */
    public boolean isGroups() {
        return code >= RETRYING.code;
    }
}
