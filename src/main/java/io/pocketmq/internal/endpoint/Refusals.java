package io.pocketmq.internal.endpoint;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Complaints;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.run.LazyLogger;
import java.util.Set;

/** Turns what a request has thrown into an answer. It also logs each once, since clients keep most refusals to their own log. Thread-safe. */
final class Refusals {
    private static final LazyLogger LOG = new LazyLogger(Refusals.class);
    private static final int MAX_REMARK = 2000;

    /** The answers that clients get in ordinary use. */
    private static final Set<Integer> ROUTINE =
            Set.of(AnswerCode.NOT_FOUND, AnswerCode.GROUP_OFFLINE, AnswerCode.CLOSING);

    private static final Set<Integer> SENDS =
            Set.of(RequestCode.SEND, RequestCode.SEND_WITH_LONG_NAMES, RequestCode.SEND_BATCH);

    private final Complaints complaints = new Complaints(LOG);

    Refusal of(Frame request, RuntimeException failure) {
        String reason = String.valueOf(failure.getMessage());
        int code = AnswerCode.ERROR;
        if (failure instanceof Refusal refusal) {
            code = refusal.code();
        } else if (failure instanceof UnknownTopicException) {
            code = AnswerCode.NO_TOPIC;
        } else if (failure instanceof NotPermittedException) {
            code = AnswerCode.NO_PERMISSION;
        } else if (failure instanceof StoreFullException || failure instanceof StorageException) {
            code = AnswerCode.UNAVAILABLE;
        } else if (failure instanceof IllegalArgumentException) {
            code = SENDS.contains(request.code()) ? AnswerCode.BAD_MESSAGE : AnswerCode.ERROR;
        } else if (!(failure instanceof PocketMQException || failure instanceof IllegalStateException)) {
            // Nothing expected it, so it ends the connection with its stack in the log.
            throw failure;
        }
        reason = reason.length() > MAX_REMARK ? reason.substring(0, MAX_REMARK) + "..." : reason;
        if (!ROUTINE.contains(code)) {
            // The figures in a full store's refusal differ each time.
            complaints.warn(
                    failure instanceof StoreFullException ? "full" : reason,
                    "The RocketMQ endpoint refused request " + request.code() + ": " + reason);
        }
        return new Refusal(code, reason);
    }

    static Frame answer(Refusal refusal) {
        return Frame.of(refusal.code()).withRemark(String.valueOf(refusal.getMessage()));
    }
}
