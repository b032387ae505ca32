package io.pocketmq.spring;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.StoredMessage;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.concurrent.CompletionStage;

/**
 * Makes a bean's method a member of a consumer group. Returning acknowledges the message, and throwing has it retried. The method is
 * called from several threads unless the concurrency is 1, and may see a message again after a crash.
 *
 * <p>It takes the payload as a {@code String} (UTF-8), a {@code byte[]}, or any other type, which is read from JSON. In place of that,
 * or beside it, it may take the {@link StoredMessage} and the {@link Delivery}. A method whose one parameter is a {@code List} of any of
 * these gets batches. A body that cannot be read becomes a dead letter at once.
 *
 * <p>It returns nothing, or a {@link CompletionStage} whose completion acknowledges the message. Any other signature fails the start-up.
 * Every text here may have {@code ${...}} placeholders, and durations are written as in properties, such as {@code 500ms} or {@code 10s}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface PocketListener {
    /** The consumer group. Methods that share one share its messages, and must agree on topics, filter and ordering. */
    String group();

    /** The topics. */
    String[] topic();

    /** A {@link TagFilter}, such as {@code "created || paid"}. By default every message passes. */
    String tags() default "";

    /** A {@link SqlFilter}, in place of {@link #tags}. */
    String sql() default "";

    /** What is kept in order. */
    Ordering ordering() default Ordering.QUEUE;

    /** How many calls may run at once. The property {@code pocketmq.groups.<group>.concurrency} overrides it. */
    int concurrency() default 4;

    /**
     * How often a failed message is tried again before it becomes a dead letter. By default that is without limit for {@link
     * Ordering#QUEUE}, and otherwise 16 times. The property {@code pocketmq.groups.<group>.retries} overrides it.
     */
    int retries() default -1;

    /** The wait before a retry. By default it is a second for {@link Ordering#QUEUE}, and otherwise {@link RetryPolicy#ladder()}. */
    String retryDelay() default "";

    /** If this is set, the wait starts at {@link #retryDelay} and doubles up to it. */
    String maxRetryDelay() default "";

    /** The most messages in a batch, for a method that takes a {@code List}. */
    int batchSize() default 32;

    /** How long a call may take, as in {@link ConsumerBuilder#timeout}. By default there is no limit. */
    String timeout() default "";

    /** How long a call may take before the application's health shows it as stuck. */
    String stuckAfter() default "1m";

    /** How many listeners' sends may lead to a message, as in {@link ConsumerBuilder#maxHops}. It ends a loop with a dead letter. */
    int maxHops() default 64;

    /** Whether later messages with a dead letter's key are handled. By default they are parked behind it. */
    boolean continueAfterDeadLetter() default false;
}
