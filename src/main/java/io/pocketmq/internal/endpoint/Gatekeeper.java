package io.pocketmq.internal.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.internal.acl.AccessList;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.AddressPattern;
import io.pocketmq.internal.acl.StoredAccounts;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Link;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.store.Store;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Finds out who has signed a request. While there is no account, everyone is served. Thread-safe. */
final class Gatekeeper {
    private static final String ACCESS_KEY = "AccessKey";
    private static final String SIGNATURE = "Signature";

    /** Clients before 4.9.4 add this field after they have signed. */
    private static final String LATE_FIELD = "_UNIQUE_KEY_QUERY";

    private static final String ALGORITHM = "HmacSHA1";

    private record Snapshot(int version, StoredAccounts.Keyring keyring) {}

    private final Store store;
    private final Map<String, String> administrators;
    private volatile @Nullable Snapshot snapshot;

    Gatekeeper(Store store, EndpointSettings settings) {
        this.store = store;
        this.administrators = settings.secrets();
    }

    private StoredAccounts.Keyring keyring() {
        int version = store.state().version();
        Snapshot current = snapshot;
        if (current == null || current.version() != version) {
            current = new Snapshot(version, new StoredAccounts(store).read());
            snapshot = current;
        }
        return current.keyring();
    }

    /** Checks a request against the accounts as they are now, or throws a {@link Refusal}. */
    Caller identify(Frame request, Link link) {
        StoredAccounts.Keyring keyring = keyring();
        AccessList list = keyring.list();
        if ((list.accounts().isEmpty() && administrators.isEmpty())
                || AddressPattern.covers(list.addresses(), link.host())) {
            return Caller.ANYONE;
        }
        String accessKey = request.fields().get(ACCESS_KEY);
        if (accessKey == null) {
            throw new Refusal(
                    AnswerCode.NO_PERMISSION,
                    "The endpoint has accounts, and the request has no access key. Give the client an AclClientRPCHook");
        }
        String secret = administrators.get(accessKey);
        if (secret != null && isSigned(request, secret)) {
            return new Caller(Account.of(accessKey, true));
        }
        Account account = list.account(accessKey).orElse(null);
        if (account != null && AddressPattern.covers(account.addresses(), link.host())) {
            return Caller.ANYONE;
        } else if (account != null && isSigned(request, keyring.secretOf(account))) {
            return new Caller(account);
        }
        // An unknown key is not shown, since a client that has its two keys the wrong way round has sent its secret.
        throw new Refusal(
                AnswerCode.NO_PERMISSION,
                account == null && secret == null
                        ? "No account has the request's access key"
                        : "The request's signature is wrong for the account " + accessKey + ": check its secret key");
    }

    private static boolean isSigned(Frame request, String secret) {
        byte[] given = request.text(SIGNATURE, "").getBytes(UTF_8);
        SortedMap<String, String> fields = new TreeMap<>(request.fields());
        fields.remove(SIGNATURE);
        return MessageDigest.isEqual(sign(fields, request.body(), secret), given)
                || (fields.remove(LATE_FIELD) != null
                        && MessageDigest.isEqual(sign(fields, request.body(), secret), given));
    }

    /** A signature covers the values of the fields, in the order of their names, and then the body. */
    private static byte[] sign(SortedMap<String, String> fields, byte[] body, String secret) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM));
            mac.update(String.join("", fields.values()).getBytes(UTF_8));
            return Base64.getEncoder().encode(mac.doFinal(body));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("This JDK cannot compute " + ALGORITHM, e);
        }
    }
}
