package io.pocketmq.internal.endpoint;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What an application has chosen for an endpoint.
 *
 * @param retryDelay the wait before every retry, or null to follow the delay levels
 * @param secrets the secret keys of administrators that are not stored, by access key
 * @param stallTime how long a client may leave a frame unread
 */
public record EndpointSettings(
        int port,
        boolean strict,
        List<Duration> delayLevels,
        @Nullable Duration retryDelay,
        Duration checkBackAfter,
        Map<String, String> secrets,
        Duration stallTime) {
    /** Returns the delay of a level from 1 up. As in RocketMQ, one above the last means the last. */
    Duration delayOf(long level) {
        return delayLevels.get((int) Math.min(level, delayLevels.size()) - 1);
    }

    @Override
    public String toString() {
        return "EndpointSettings[port=" + port + "]";
    }
}
