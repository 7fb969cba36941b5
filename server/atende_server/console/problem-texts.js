// A sentence for each of the server's error codes.

export const PROBLEM_TEXTS = {
  "problem.scope": {
    pt: "Esta chave não tem o escopo {scope}. Saia e entre com uma que o tenha.",
    en: "This key lacks the scope {scope}. Sign out, and use one that has it.",
  },
  "problem.other": {
    pt: "Não deu certo. Informe este código ao administrador: {code}.",
    en: "That did not work. Give the administrator this code: {code}.",
  },
  "problem.unreachable": { pt: "O servidor não respondeu.", en: "The server did not answer." },
  "problem.unauthenticated": {
    pt: "A chave não é válida ou foi revogada.",
    en: "The key is not valid, or has been revoked.",
  },
  "problem.forbidden": { pt: "Isso não é permitido.", en: "That is not allowed." },
  "problem.not_found": {
    pt: "O que foi pedido não existe, ou foi apagado.",
    en: "What was asked for does not exist, or was deleted.",
  },
  "problem.invalid": { pt: "Algum dado não foi aceito.", en: "Some of the data was not accepted." },
  "problem.too_large": { pt: "Isso passa do limite de tamanho.", en: "That is over the size limit." },
  "problem.rate_limited": {
    pt: "O limite de chamadas foi atingido. Aguarde um pouco.",
    en: "The limit on calls has been reached. Wait a little.",
  },
  "problem.budget_exceeded": {
    pt: "O orçamento do mês acabou. O administrador pode aumentá-lo.",
    en: "The month's budget is spent. The administrator can raise it.",
  },
  "problem.unavailable": {
    pt: "O serviço está indisponível no momento.",
    en: "The service is not available just now.",
  },
  "problem.internal": {
    pt: "Houve um erro no servidor. Avise o administrador.",
    en: "The server had an error. Tell the administrator.",
  },
  "problem.revision_conflict": {
    pt: "Alguém acabou de alterar isto. Confira e tente de novo.",
    en: "Somebody has just changed this. Check it, and try again.",
  },
  "problem.already_exists": {
    pt: "Já existe um registro com esse nome ou valor.",
    en: "Something with that name or value already exists.",
  },
  "problem.already_answered": { pt: "Esta pergunta já foi respondida.", en: "This question has already been answered." },
  "problem.slot_taken": { pt: "Esse horário já está ocupado.", en: "That time is already taken." },
  "problem.request_key_reused": {
    pt: "Este envio já foi feito com outro conteúdo.",
    en: "This was already sent with other content.",
  },
  "problem.not_pending": {
    pt: "Esta aprovação já foi decidida, expirou, ou o cliente a retirou ou a anulou com uma nova mensagem.",
    en: "This approval was already decided, has expired, or the customer withdrew it or voided it with a newer message.",
  },
  "problem.not_scheduled": { pt: "A hora deste lembrete já passou.", en: "This follow-up's time has already come." },
  "problem.run_in_progress": {
    pt: "O agente ainda está trabalhando nisso. Aguarde um pouco.",
    en: "The agent is still working on it. Wait a little.",
  },
  "problem.not_interrupted": {
    pt: "O agente não espera mais por essa resposta.",
    en: "The agent is no longer waiting for that answer.",
  },
  "problem.already_completed": { pt: "A execução já terminou.", en: "The run has already ended." },
  "problem.member_unavailable": {
    pt: "O agente não está publicado ou não está disponível.",
    en: "The agent is not published, or not available.",
  },
  "problem.duplicate_responder": {
    pt: "Outro agente ou roteador já atende este canal.",
    en: "Another agent or router already answers this channel.",
  },
  "problem.replace_current_required": {
    pt: "Confirme a troca de quem atende este canal.",
    en: "Confirm that whoever answers this channel is replaced.",
  },
  "problem.pause_before_channel_change": {
    pt: "Desative antes de mudar o canal.",
    en: "Deactivate it before changing the channel.",
  },
  "problem.credential_unavailable": {
    pt: "A credencial não pode ser usada. Avise o administrador.",
    en: "The credential cannot be used. Tell the administrator.",
  },
  "problem.model_auth": {
    pt: "O provedor do modelo recusou a chave. Avise o administrador.",
    en: "The model's provider refused the key. Tell the administrator.",
  },
  "problem.model_unavailable": {
    pt: "O modelo está indisponível no momento.",
    en: "The model is not available just now.",
  },
  "problem.model_rate_limited": {
    pt: "O provedor do modelo atingiu o limite de chamadas.",
    en: "The model's provider has reached its limit on calls.",
  },
  "problem.model_timeout": { pt: "O modelo demorou demais para responder.", en: "The model took too long to answer." },
  "problem.model_refused": { pt: "O modelo recusou o pedido.", en: "The model refused the request." },
  "problem.model_bad_reply": {
    pt: "O modelo deu uma resposta que não pôde ser usada.",
    en: "The model gave a reply that could not be used.",
  },
  "problem.provider_error": {
    pt: "Um serviço de que o agente depende falhou.",
    en: "A service that the agent depends on failed.",
  },
  "problem.timeout": { pt: "O tempo acabou antes da resposta.", en: "Time ran out before the answer." },
  "problem.malformed": {
    pt: "O agente externo deu uma resposta fora do formato.",
    en: "The external agent gave a reply in the wrong form.",
  },
  "problem.auth": {
    pt: "O agente externo recusou a credencial. Avise o administrador.",
    en: "The external agent refused the credential. Tell the administrator.",
  },
  "problem.not_active": { pt: "O agente externo não está ativo.", en: "The external agent is not active." },
  "problem.tool_error": { pt: "Uma ferramenta respondeu com um erro.", en: "A tool answered with an error." },
  "problem.effect_failed": { pt: "A alteração não foi feita.", en: "The change was not made." },
  "problem.effect_unknown": {
    pt: "Não se sabe se a alteração foi feita. Confira antes de repetir.",
    en: "The change may have been made. Check before you repeat it.",
  },
  "problem.refused_by_rule": { pt: "Uma regra não permite isso.", en: "A rule does not allow that." },
  "problem.missing_result": {
    pt: "Um passo não encontrou o que o seguinte precisava.",
    en: "A step did not find what the next one needed.",
  },
  "problem.infeasible": { pt: "Nenhuma ação do agente atende ao pedido.", en: "No action can meet the request." },
  "problem.max_steps": { pt: "O agente chegou ao limite de passos.", en: "The agent reached its limit on steps." },
  "problem.max_model_calls": {
    pt: "O agente chegou ao limite de chamadas ao modelo.",
    en: "The agent reached its limit on model calls.",
  },
  "problem.max_continuations": {
    pt: "O agente chegou ao limite de perguntas.",
    en: "The agent reached its limit on questions.",
  },
  "problem.crashed": {
    pt: "O servidor parou no meio da execução.",
    en: "The server stopped in the middle of the run.",
  },
  "problem.cancelled": { pt: "A execução foi cancelada.", en: "The run was cancelled." },
  "problem.lapsed": { pt: "O prazo para responder acabou.", en: "The time to answer has passed." },
  "problem.rejected": { pt: "A equipe rejeitou a proposta.", en: "The staff rejected what was proposed." },
  "problem.erased": {
    pt: "Os dados pessoais envolvidos foram apagados.",
    en: "The personal data in it has been erased.",
  },
  "problem.audio_too_long": {
    pt: "O áudio é longo demais para transcrever.",
    en: "The audio is too long to transcribe.",
  },
  "problem.audio_unreadable": { pt: "Não foi possível ler o áudio.", en: "The audio could not be read." },
  "problem.speech_not_installed": {
    pt: "Este servidor não transcreve áudio.",
    en: "This server does not transcribe audio.",
  },
};
