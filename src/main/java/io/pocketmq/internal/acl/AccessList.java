package io.pocketmq.internal.acl;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A store's accounts, without their secret keys.
 *
 * @param version how many changes there have been
 * @param addresses where a client needs no key at all, as an {@link AddressPattern}
 */
public record AccessList(long version, @Nullable Instant changedAt, String addresses, List<Account> accounts) {
    public Optional<Account> account(String accessKey) {
        return accounts.stream()
                .filter(account -> account.accessKey().equals(accessKey))
                .findAny();
    }
}
