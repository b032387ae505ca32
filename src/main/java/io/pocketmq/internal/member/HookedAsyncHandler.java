package io.pocketmq.internal.member;

import io.pocketmq.consumer.AsyncHandler;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.message.Message;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * An asynchronous handler as a hook gets it, for one attempt. The hook may call it again, even while an earlier call is
 * still at work, and only the last call counts. Thread-safe: the attempt's lock guards it.
 */
final class HookedAsyncHandler implements AsyncHandler {
    private final CallContext context;
    private final GrantedLease lease;
    private final SharedAttempt attempt;
    private final AsyncHandler handler;

    private Attempt.@Nullable Mark beforeFirstCall;
    private @Nullable Call last;
    private boolean hookFinished;

    HookedAsyncHandler(CallContext context, GrantedLease lease, SharedAttempt attempt, AsyncHandler handler) {
        this.context = context;
        this.lease = lease;
        this.attempt = attempt;
        this.handler = handler;
    }

    @Override
    public CompletionStage<?> handle(Delivery delivery) throws Exception {
        Call call = attempt.locked(this::beginCall);
        CompletionStage<?> stage = AsyncCalls.checked(handler.handle(delivery == attempt ? call : delivery), "handler");
        attempt.change(() -> call.stage = stage);
        return stage;
    }

    private Call beginCall() {
        if (hookFinished) {
            throw new IllegalStateException("The handle hook called the handler after its own stage had completed");
        } else if (beforeFirstCall == null) {
            beforeFirstCall = attempt.mark();
        } else {
            attempt.resetTo(beforeFirstCall);
        }
        Call call = new Call();
        last = call;
        return call;
    }

    /** Refuses further calls, and returns the stage of the last one. */
    CompletionStage<?> lastStage() {
        return attempt.locked(() -> {
            hookFinished = true;
            CompletionStage<?> stage = last == null ? null : last.stage;
            if (stage == null) {
                throw new IllegalStateException("The handle hook did not call the handler, or hid what it threw");
            }
            return stage;
        });
    }

    /** The delivery of one call, which passes everything on to the attempt until a later call begins. */
    private final class Call extends Attempt {
        @Nullable
        CompletionStage<?> stage;

        Call() {
            super(context, lease, 0, null);
        }

        @Override
        boolean accept(Message outgoing) {
            return attempt.locked(() -> current().accept(outgoing));
        }

        @Override
        void cancel(TimerKey timers, int stored) {
            attempt.change(() -> current().cancel(timers, stored));
        }

        @Override
        void foundNoRoom(StoreFullException refusal) {
            attempt.change(() -> current().foundNoRoom(refusal));
        }

        @Override
        public void retryAfter(Duration delay) {
            attempt.change(() -> current().retryAfter(delay));
        }

        @Override
        public void deadLetter(String cause) {
            attempt.change(() -> current().deadLetter(cause));
        }

        @Override
        void checkNotOver() {
            attempt.change(() -> current().checkNotOver());
        }

        private Attempt current() {
            if (last != this) {
                throw new IllegalStateException("The handle hook has called the handler of " + message()
                        + " again, so the earlier call's delivery can no longer be used");
            }
            return attempt;
        }
    }
}
