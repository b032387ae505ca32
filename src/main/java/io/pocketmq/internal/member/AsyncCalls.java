package io.pocketmq.internal.member;

import io.pocketmq.consumer.AsyncHandler;
import io.pocketmq.consumer.HandleHook;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.delivery.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Starts an asynchronous handler on a worker, and settles each lease on the thread that completes its stage. Thread-safe. */
final class AsyncCalls implements HandlerCalls {
    /** Starting a call should not block, so a few threads can start any number. */
    private static final int MOST_WORKERS = 16;

    /** A handler that takes this long to return its stage is taken to block. */
    private static final long BLOCKED_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final CallContext context;
    private final AsyncHandler handler;

    AsyncCalls(CallContext context, AsyncHandler handler) {
        this.context = context;
        this.handler = handler;
    }

    @Override
    public int workersFor(int concurrency) {
        return Math.min(concurrency, MOST_WORKERS);
    }

    @Override
    public Optional<String> trouble() {
        Holder holder = context.holder();
        int blocked = context.dispatcher().supervise(supervision -> supervision.callsOnThreads(holder, BLOCKED_NANOS));
        return blocked < workersFor(holder.concurrency())
                ? Optional.empty()
                : Optional.of("every thread that starts its calls (" + blocked
                        + ") is blocked in the handler, which should return its stage without waiting");
    }

    @Override
    public int run(GrantedLease lease, Workers.Caller caller, Pace pace, long startNanos) {
        SharedAttempt attempt = new SharedAttempt(context, lease);
        CompletionStage<?> stage;
        // The call before this one may have left another loader on the thread.
        context.spec().loader().install();
        caller.setInHandler(true);
        try {
            stage = start(lease, attempt);
        } finally {
            caller.setInHandler(false);
            context.dispatcher().detachCaller(lease);
            caller.finishInterrupt();
            context.runner().clearInterrupt();
        }
        context.dispatcher().watchSoon();
        settleAfter(stage, lease, attempt, context.settings().deliverTwice().get());
        return 1;
    }

    /**
     * Calls the handler, through the hook if there is one. The returned stage completes normally only if the handler's
     * own stage does, so a hook cannot hide a failure.
     */
    private CompletionStage<?> start(GrantedLease lease, SharedAttempt attempt) {
        HandleHook hook = context.settings().handleHook();
        try {
            if (hook == null) {
                return checked(handler.handle(attempt), "handler");
            }
            HookedAsyncHandler calls = new HookedAsyncHandler(context, lease, attempt, handler);
            return checked(hook.aroundAsync(attempt, calls), "handle hook")
                    .thenCompose(result -> calls.lastStage().thenApply(done -> true));
        } catch (Throwable e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    static CompletionStage<?> checked(@Nullable CompletionStage<?> stage, String from) {
        if (stage == null) {
            throw new IllegalStateException("The asynchronous " + from + " returned null instead of a CompletionStage");
        }
        return stage;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The action deals with its own failures.
    private void settleAfter(CompletionStage<?> stage, GrantedLease lease, Attempt attempt, boolean twice) {
        stage.whenComplete((result, failure) -> {
            boolean dealtWith = false;
            try {
                attempt.end();
                if (twice && failure == null && !lease.hasEnded() && attempt.outcome(null) instanceof Outcome.Done) {
                    SharedAttempt second = new SharedAttempt(context, lease);
                    settleAfter(context.spec().loader().get(() -> start(lease, second)), lease, second, false);
                } else {
                    context.settle(lease, List.of(attempt), unwrap(failure));
                }
                dealtWith = true;
                context.group().afterLease(context.holder());
            } catch (Error e) {
                // The stage would swallow an Error thrown here. Pass it to the runner, so that a test fails.
                context.runner().executeBrief(() -> {
                    context.runner().failTestOn(e);
                    return false;
                });
            } finally {
                if (!dealtWith) {
                    context.dispatcher().orphan(lease);
                }
            }
        });
    }

    private static @Nullable Throwable unwrap(@Nullable Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }
}
