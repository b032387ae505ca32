package io.pocketmq.rocketmq;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.UnknownTopicException;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.remoting.exception.RemotingConnectException;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.exception.RemotingTooMuchRequestException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/** Calls RocketMQ's client, and turns its failures into the ones that {@link io.pocketmq.producer.Producer} lists. */
final class Remote {
    /** A call of the client. */
    @FunctionalInterface
    interface Call<T> {
        T run() throws MQClientException, MQBrokerException, RemotingException, InterruptedException;
    }

    private Remote() {}

    /** Makes a call that stores no message, so that no failure leaves a doubt. */
    static <T> T ask(String what, Call<T> call) {
        return run(what, false, call);
    }

    /** Makes a call that may have taken effect even though it fails. */
    static <T> T write(String what, Call<T> call) {
        return run(what, true, call);
    }

    private static <T> T run(String what, boolean writes, Call<T> call) {
        String failed = "RocketMQ could not " + what + ": ";
        boolean interrupted = Thread.interrupted();
        try {
            return call.run();
        } catch (MQBrokerException e) {
            throw answered(failed + e.getErrorMessage(), e.getResponseCode(), writes, e);
        } catch (MQClientException e) {
            throw answered(failed + firstLine(e), e.getResponseCode(), false, e);
        } catch (RemotingConnectException | RemotingTooMuchRequestException e) {
            throw new StorageException(failed + e.getMessage(), e);
        } catch (RemotingException e) {
            throw unanswered(failed + e.getMessage(), writes, e);
        } catch (InterruptedException e) {
            interrupted = true;
            throw unanswered(failed + "the wait for its answer was interrupted", writes, e);
        } catch (IllegalStateException e) {
            // This is how the client reports that no name server gave it a route.
            if (e.getCause() instanceof RemotingException cause) {
                throw new StorageException(failed + "no name server answers: " + cause.getMessage(), cause);
            }
            throw e;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static RuntimeException answered(String message, int code, boolean writes, Exception cause) {
        return switch (code) {
            case ResponseCode.MESSAGE_ILLEGAL -> new IllegalArgumentException(message, cause);
            case ResponseCode.TOPIC_NOT_EXIST -> new UnknownTopicException(message);
            case ResponseCode.NO_PERMISSION, ResponseCode.SUBSCRIPTION_GROUP_NOT_EXIST ->
                new NotPermittedException(message);
            case ResponseCode.SYSTEM_ERROR -> unanswered(message, writes, cause);
            default -> new StorageException(message, cause);
        };
    }

    private static PocketMQException unanswered(String message, boolean writes, Exception cause) {
        return writes ? new OutcomeUnknownException(message, cause) : new StorageException(message, cause);
    }

    /** Leaves out the link to the FAQ that the client appends. */
    private static String firstLine(Exception e) {
        return String.valueOf(e.getMessage()).lines().findFirst().orElse("");
    }
}
