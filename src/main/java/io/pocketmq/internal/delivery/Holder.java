package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.GroupConfig;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** A member as the dispatcher sees it: how much it takes at once, and whether it takes anything now. Thread-safe. */
public final class Holder {
    /** How a member works on its leases. */
    public enum Style {
        /** A handler that returns when it has finished. One lease can cover a run of its calls. */
        HANDLER,
        /** The handler of a plain subscriber, whose failures are passed over. */
        SUBSCRIBER,
        ASYNC_HANDLER,
        RECEIVER,
        /** It takes no leases. */
        PULL
    }

    private final Member member;
    private final Style style;
    private final int callSize;
    private final RetryPolicy retry;
    private final Supplier<Optional<String>> trouble;
    private volatile int concurrency;
    private volatile boolean paused;

    /** Guarded by the group's lock. */
    private int leases;

    /**
     * Makes a holder.
     *
     * @param batchSize the most messages in one call
     * @param trouble says why the member cannot work, if the cause is its own
     */
    public Holder(Member member, Style style, int batchSize, Supplier<Optional<String>> trouble) {
        this.member = member;
        this.style = style;
        this.callSize = Math.min(batchSize, member.spec().prefetchMessages());
        this.retry = member.spec().retryOrDefault();
        this.trouble = trouble;
        this.concurrency = isPush() ? member.spec().concurrency() : Integer.MAX_VALUE;
    }

    public Member member() {
        return member;
    }

    public MemberSpec spec() {
        return member.spec();
    }

    public Seat seat() {
        return member.seat();
    }

    public Style style() {
        return style;
    }

    public boolean isPush() {
        return style != Style.RECEIVER && style != Style.PULL;
    }

    /**
     * Returns {@code wantedNanos}, cut to what remains of the member's timeout for a lease that has been held for
     * {@code heldNanos}.
     */
    public long withinTimeout(long wantedNanos, long heldNanos) {
        long timeout = member.spec().timeoutNanos();
        return timeout == 0 ? wantedNanos : Math.min(wantedNanos, timeout - heldNanos);
    }

    boolean isInOrder() {
        return member.spec().ordering() == Ordering.QUEUE;
    }

    int callSize() {
        return callSize;
    }

    RetryRules rules(GroupConfig config) {
        return new RetryRules(Objects.requireNonNullElse(config.retry(), retry), config.retriesEnabled(), isInOrder());
    }

    public Optional<String> trouble() {
        return trouble.get();
    }

    /** Returns how many leases it may have at once. */
    public int concurrency() {
        return concurrency;
    }

    public void setConcurrency(int count) {
        concurrency = count;
        seat().wake();
    }

    public boolean isPaused() {
        return paused;
    }

    public void setPaused(boolean value) {
        paused = value;
        if (!value) {
            seat().wake();
        }
    }

    /** Returns whether it may start a call. */
    public boolean isActive() {
        return !paused && !member.isClosed();
    }

    boolean canTakeMore() {
        return leases < concurrency && isActive();
    }

    void countLeases(int change) {
        leases += change;
    }
}
