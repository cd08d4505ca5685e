import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { withoutCredentials } from '../../../lib/secrets/command-environment.ts';
import { OutputMasker } from '../../../lib/secrets/output-masker.ts';
import { githubToken, privateKey, random } from '../../support/made-up-secrets.ts';

const top = mkdtempSync(join(tmpdir(), 'brood-masker-'));
test.after(() => rmSync(top, { recursive: true }));

function maskerWith({ files = {}, env = {} } = {}) {
  const root = mkdtempSync(join(top, 'w'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  const masker = new OutputMasker(root);
  for (const [name, value] of Object.entries(env)) masker.learnVariable(name, value);
  return masker;
}

const plain = maskerWith();
const shown = (masker, text) => masker.mask(text).replace(/\[masked secret: [^\]]+\]/g, '#');

test('a secret with a telling form is masked, and the text around it stays', () => {
  const cases = [
    ['token @ here', githubToken(1)],
    ['"@"', `github_pat_${random(2, 82)}`],
    ['....................@ ----------------------------------------', githubToken(2)],
    ['x=@;', `npm_${random(3, 36)}`],
    ['id @.', `AKIA${random(4, 16).toUpperCase()}`],
    ['aws_secret_access_key = @', `${random(5, 19)}/${random(6, 20)}`],
    ['(@)', `xoxb-1234567890-${random(7, 24)}`],
    ['@', `sk-ant-api03-${random(8, 93)}AA`],
    ['@ # secretlint-disable-line', githubToken(9)],
    ['API_TOKEN=@', random(25, 60).replace(/\d/g, '').slice(0, 32)],
    ['extraheader = AUTHORIZATION: basic @', `${random(26, 50)}==`],
    ['os.environ["API_KEY"] = "@"', random(27)],
    ['api_key: str = "@"', random(28)],
    ['const apiKey = `@`', random(29)],
    ['<password>@</password>', random(30)],
    ["define('DB_PASSWORD', '@');", random(31)],
    ['run --api-key @ now', random(32)],
    ['Stripe("@")', `sk_live_${random(16, 24)}`],
    ['login @ now', `glpat-${random(17, 20)}`],
    ['use @.', `glpat-${random(18, 30)}.01.${random(18, 9).toLowerCase()}`],
    ['login("@")', `hf_${random(19, 90).replace(/\d/g, '').slice(0, 34)}`],
    ['/maps?key=@&v=3', `AIza${random(20, 35)}`],
    ['twine upload -p @', `pypi-AgEIcHlwaS5vcmc${random(21, 60)}`],
    ['createClient(url, "@")', `eyJ${random(22, 30)}.eyJ${random(23, 60)}.${random(24, 43)}`],
    ['STRIPE_SECRET_KEY = "@"', `sk_live_${random(10, 24)}`],
    ['{\\"apiKey\\": \\"@\\"}', random(11)],
    ['> Authorization: Bearer @', `${random(12)}.${random(13)}`],
    ['GET /x?a=1&access_token=@&b=2', random(14)],
    ['//registry.example/:_authToken=@', 'not-random-at-all'],
    ['redis://:@AThost:6379/0', 'swordfish'],
    ['amqp://app:@AThost/', 'p%40ss!word'],
    ['mysql://app:@AThost/db', 'with@sign'],
    ['https://@AThost/repo.git', random(15)],
  ];
  for (const [form, secret] of cases) {
    const fill = (text) => form.replace('@', text).replace('AThost', '@host');
    assert.is(shown(plain, fill(secret)), fill('#'));
    assert.is(plain.mask(plain.mask(fill(secret))), plain.mask(fill(secret)));
  }
});

test('a private key is masked line by line, in a file, a diff, JSON or half a page', () => {
  const lines = privateKey().trim().split('\n');
  const masked = lines.map((line) => (line.startsWith('-') ? line : '#'));
  for (const lay of [
    (all) => all.join('\r\n'),
    (all) => all.map((line, at) => `${at + 1}\t  ${line}`).join('\n'),
    (all) => all.map((line) => `+${line}`).join('\n'),
    (all) => JSON.stringify({ private_key: all.join('\n') }),
    (all) => all.slice(0, 3).join('\n'),
    (all) => all.slice(2).join('\n'),
  ])
    assert.is(shown(plain, lay(lines)).replace(/[+\t ]+#/g, '#'), lay(masked).replace(/[+\t ]+#/g, '#'));
});

test("a secret file's values are masked anywhere, however the file was saved", () => {
  const [a, b] = [random('a'), 'Tr0ub4dor&3 "x"'];
  const text = `# Local\nexport SESSION = ${a} # old\nDB_PASSWORD='${b}'\nSMTP_PASS=swordfish\n`;
  const saved = [text, `\ufeff${text.replaceAll('\n', '\r\n')}`, Buffer.from(`\ufeff${text}`, 'utf16le')];
  for (const content of saved) {
    const masker = maskerWith({ files: { 'packages/api/.env.local': content } });
    const output = `${a} ${b} ${encodeURIComponent(b)} ${JSON.stringify(b)} SMTP_PASS: swordfish, a swordfish`;
    assert.is(shown(masker, output), '# # # "#" SMTP_PASS: #, a swordfish');
  }
});

test('common values, templates and ordinary variables garble nothing', () => {
  const example = 'JWT_SECRET=only-for-development\nAPI_KEY=your-api-key-here\n';
  const text = `${example}DB_PASSWORD=postgres\nPORT=5432\nUSE_TOKEN=true\nNODE_ENV=production\nAPP=my-application-name
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app\nKEY_FILE=/etc/ssl/private/site.key\nMAX_TOKENS=128000\n`;
  const masker = maskerWith({ files: { '.env': text, '.env.example': example } });
  assert.is(masker.mask(text), text);
});

test('code that builds a credential or a URL passes unchanged', () => {
  const code = `const secretKey = base64ToUint8Array(text);
private_key = x25519.X25519PrivateKey.generate()
token = oauth2.OAuth2Token
signingKey: Ed25519Sha512KeyPair,
url = f"postgresql://{user}:{quote_plus(password)}@{host}/app"
url = "redis://#{user}:#{password}@#{host}"
psql postgres://app:$DB_PASS2@db/app mysql://app:{{pw1}}@db
hf_hub_download_with_a_very_long_name_too(sk_test_placeholder, "glpat-xxxxxxxxxxxxxxxxxxxx")`;
  assert.is(plain.mask(code), code);
});

test('a setting about credentials is not one', () => {
  const text = `COOKIE_DOMAIN=shop.example.com
SESSION_COOKIE_SAMESITE=Strict-Lax
AUTH_REDIRECT_TARGET=dashboard.index
AUTH_SCOPES=openid profile email
TOKEN_ISSUER=accounts.example.com
TOKEN_EXPIRES_IN=7d
PASSWORD_RESET_SUBJECT=Reset the password
KEY_VAULT_REGION=eu-west-1`;
  const secrets = 'SECRET_KEY_BASE=a-long-phrase-here\nDB_PASSWORD_PROD=another phrase\nAPI_KEY_2=third-long-phrase';
  const masker = maskerWith({ files: { '.env': `${text}\n${secrets}` } });
  assert.is(shown(masker, `${text}\n${secrets}`), `${text}\n${secrets.replace(/=.*/g, '=#')}`);
});

test("brood's own source passes unchanged", () => {
  const files = readdirSync('lib', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  assert.ok(files.length > 100);
  for (const file of [...files.map((name) => join('lib', name)), 'package-lock.json'])
    assert.not.ok(plain.holdsSecret(readFileSync(file, 'utf8')), file);
});

test("a patch shows a secret file's names and not its values, and other files as they are", () => {
  const patch = (file, lines) =>
    `diff --git a/${file} b/${file}\n--- a/${file}\n+++ b/${file}\n@@ -1 +1 @@\n${lines}\n`;
  const other = patch('.env.example', '+GREETING=hello there');
  assert.is(
    shown(plain, patch('app/.env', '-GREETING=hello there\n+PORT=80\n+EMPTY=') + other + patch('id_rsa', '+abc')),
    patch('app/.env', '-GREETING=#\n+PORT=80\n+EMPTY=') + other + patch('id_rsa', '+#'),
  );
});

test('an unasked command loses credentials, and keeps ordinary variables and those that settings pass', () => {
  const ordinary = {
    PATH: '/usr/bin',
    PWD: '/work',
    TOKENIZERS_PARALLELISM: 'false',
    MAX_TOKENS: '128000',
    GIT_AUTHOR_NAME: 'Made Up Name',
    GIT_CONFIG_KEY_0: 'http.extraHeader',
    PASSWORD_STORE_DIR: '/home/u/.store',
    GOOGLE_APPLICATION_CREDENTIALS: '/home/u/key.json',
    KEYBOARD_LAYOUT: 'us-international',
    SORT_KEY: 'name',
    NODE_OPTIONS: '--max-old-space-size=4096 --tls-keylog=/tmp/keys',
    LS_COLORS: 'di=01;34:*.key=01;31:*.pat=00;32',
    REDIS_URL: 'redis://localhost:6379',
    TEST_API_TOKEN: random('passed'),
  };
  const credentials = {
    GITHUB_TOKEN: 'x1',
    PGPASSWORD: 'postgres',
    MYSQL_PWD: 'swordfish',
    AWS_ACCESS_KEY_ID: 'made-up',
    AWS_SECRET_ACCESS_KEY: `/${random('aws', 39)}`,
    STRIPE_KEY: 'sk_made_up_value',
    npm_config__authToken: 'made-up',
    DATABASE_URL: 'postgres://app:swordfish@db/app',
    INNOCENT: githubToken('env'),
    JDBC_URL: 'jdbc:postgresql://db/app?user=a&password=swordfish',
    CONNECTION: 'Server=db;User Id=sa;Password=Two-w0rds;',
    JAVA_OPTS: '-Xmx1g -Ddb.password=other-one',
    DOCKER_AUTH_CONFIG: '{"auths":{"r":{"auth":"bWFkZTp1cC1sb2dpbg=="}}}',
    SECRETKEY: 'made-up',
    BW_SESSION: random('vault'),
    SSH_AUTH_SOCK: '/tmp/agent',
  };
  const proxy = 'http://me:swordfish@proxy:3128';
  const env = {
    ...ordinary,
    ...credentials,
    https_proxy: proxy,
    GIT_CONFIG_VALUE_0: `Authorization: Bearer ${random(0)}`,
  };
  const masker = maskerWith({ env });
  const given = (network) =>
    withoutCredentials(env, { passed: ['TEST_*'], network, holdsSecret: (text) => masker.holdsSecret(text) }).env;
  assert.equal(given(false), { ...ordinary, https_proxy: 'http://proxy:3128', GIT_CONFIG_VALUE_0: '' });
  assert.is(given(true).https_proxy, proxy);
});

test('a very long run of one kind of text is masked to its end', () => {
  const token = githubToken('end');
  for (const unit of ['a', 'xoxb-', '://a:', 'token=', '-----BEGIN RSA PRIVATE KEY-----'])
    assert.ok(shown(plain, `${unit.repeat(200_000 / unit.length)}\n${token}`).endsWith('\n#'), unit);
});

test.run();
