// The texts of the insights, and of a run's own page.

export const INSIGHTS_TEXTS = {
  "view.insights": { pt: "Resultados", en: "Insights" },
  "insights.period": { pt: "Período", en: "Period" },
  "insights.lastDays": { pt: "Últimos {days} dias", en: "Last {days} days" },
  "insights.conversations": { pt: "Conversas", en: "Conversations" },
  "insights.withoutAPerson": { pt: "Sem precisar da equipe", en: "Needed no person" },
  "insights.cost": { pt: "Custo dos modelos", en: "Cost of models" },
  "insights.atLeast": { pt: "pelo menos {cost}", en: "at least {cost}" },
  "insights.eachDay": { pt: "Conversas por dia", en: "Conversations a day" },
  "insights.day": { pt: "Dia", en: "Day" },
  "insights.empty": { pt: "Nenhuma conversa neste período", en: "No conversations in this period" },
  "insights.emptyHint": {
    pt: "Elas aparecem aqui quando alguém escreve em um canal.",
    en: "They show here once somebody writes on a channel.",
  },
  "insights.counting": {
    pt: "Dias no fuso {zone}. O playground entra no custo e nas perguntas, mas não nas conversas.",
    en: "Days are in {zone}. The playground counts in the cost and the questions, but not in the conversations.",
  },
  "insights.since": { pt: "A contagem começa em {day}.", en: "The count begins on {day}." },
  "insights.why": { pt: "Por que precisaram da equipe", en: "Why a person was needed" },

  "unanswered.title": { pt: "Perguntas sem resposta", en: "Unanswered questions" },
  "unanswered.empty": { pt: "Nenhuma pergunta sem resposta", en: "No unanswered questions" },
  "unanswered.emptyHint": {
    pt: "O que um agente não souber responder aparece aqui.",
    en: "What an agent cannot answer shows here.",
  },
  "unanswered.more": { pt: "As {shown} mais frequentes, de {total}.", en: "The {shown} most asked, of {total}." },
  "unanswered.once": { pt: "1 vez", en: "once" },
  "unanswered.times": { pt: "{count} vezes", en: "{count} times" },
  "unanswered.conversation": { pt: "Conversa {n}", en: "Conversation {n}" },
  "unanswered.conversations": { pt: "Ver as conversas", en: "See the conversations" },
  "unanswered.reply": { pt: "Responder", en: "Answer it" },
  "unanswered.question": { pt: "Pergunta, como será publicada", en: "Question, as it will be published" },
  "unanswered.answer": { pt: "Resposta", en: "Answer" },
  "unanswered.public": {
    pt: "Os dois textos viram um documento que o agente pode mostrar a qualquer pessoa. Tire os dados pessoais.",
    en: "Both texts become a document that the agent may show to anybody. Take out any personal details.",
  },
  "unanswered.publish": { pt: "Publicar", en: "Publish" },
  "unanswered.published": { pt: "Documento publicado: {title}", en: "Document published: {title}" },

  "run.agent": { pt: "Agente", en: "Agent" },
  "run.version": { pt: "Versão", en: "Version" },
  "run.draft": { pt: "rascunho", en: "draft" },
  "run.conversation": { pt: "Abrir a conversa", en: "Open the conversation" },
  "run.none": { pt: "Abra uma execução pelo link de uma resposta.", en: "Open a run by the link on a reply." },
};
