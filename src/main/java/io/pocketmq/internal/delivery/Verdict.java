package io.pocketmq.internal.delivery;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.message.Message;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a handler has asked for about one message, from which the end of its call makes an outcome. Not thread-safe. */
public final class Verdict {
    private static final int CAUSE_LENGTH = 2000;
    private static final int CAUSE_DEPTH = 5;

    private final List<Message> sends = new ArrayList<>();
    private final Map<TimerKey, Long> cancels = new LinkedHashMap<>();
    private Outcome.@Nullable Retry retry;
    private Outcome.@Nullable Dead dead;

    public Verdict copy() {
        Verdict copy = new Verdict();
        copy.sends.addAll(sends);
        copy.cancels.putAll(cancels);
        copy.retry = retry;
        copy.dead = dead;
        return copy;
    }

    public void send(Message message) {
        sends.add(message);
    }

    /**
     * Notes a cancellation of the scheduled messages with a key, and drops any that this handler has sent so far.
     * Returns how many fewer messages the store will hold as a result.
     *
     * @param stored how many scheduled messages with the key are already in the store
     * @param logEnd where the log ends now
     */
    public int cancel(TimerKey key, int stored, long logEnd, Predicate<Message> isDelayed) {
        int before = sends.size();
        sends.removeIf(message -> key.covers(message) && isDelayed.test(message));
        return before - sends.size() + (cancels.put(key, logEnd) == null ? stored : 0);
    }

    public void retryAfter(Duration delay) {
        retry = new Outcome.Retry(
                Checks.delayMillis("retry delay", delay), "The handler asked for a retry after " + delay);
    }

    public void deadLetter(String cause) {
        dead = new Outcome.Dead(shorten(Checks.present("cause", cause)));
    }

    /** Returns the outcome of a call that returned. */
    public Outcome afterReturn() {
        return dead != null ? dead : retry != null ? retry : new Outcome.Done(cancels, sends);
    }

    /**
     * Returns the outcome of a call that threw. If the handler had asked for a dead letter before it threw, that still
     * applies.
     */
    public Outcome afterThrow(String cause) {
        return dead != null ? dead : new Outcome.Retry(retry == null ? -1 : retry.delayMillis(), cause);
    }

    /** Returns the text that is stored as the cause of a failure. */
    public static String describe(Throwable failure) {
        StringBuilder text = new StringBuilder(textOf(failure));
        Throwable inner = failure.getCause();
        for (int depth = 0; inner != null && depth < CAUSE_DEPTH; depth++, inner = inner.getCause()) {
            text.append("; caused by ").append(textOf(inner));
        }
        return shorten(text.toString());
    }

    /**
     * Returns a failure's text. Its {@code toString()} is user code and may throw, which must not keep the failed
     * attempt from being recorded.
     */
    private static String textOf(Throwable failure) {
        try {
            return "" + failure;
        } catch (RuntimeException | StackOverflowError e) {
            return failure.getClass().getName();
        }
    }

    static String shorten(String text) {
        return text.codePointCount(0, text.length()) <= CAUSE_LENGTH
                ? text
                : text.substring(0, text.offsetByCodePoints(0, CAUSE_LENGTH)) + "...";
    }
}
